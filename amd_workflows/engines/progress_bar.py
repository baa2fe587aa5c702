"""A handler for an engine's progress. Ignite's own bar redraws at every step, which floods a log file."""

from ignite.engine import Engine, Events

from amd_workflows.data.progress import progress


class ShowProgress:
    def __init__(self, what: str) -> None:
        self.what = what

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.STARTED, self._start)
        engine.add_event_handler(Events.ITERATION_COMPLETED, lambda: self.bar.update())
        engine.add_event_handler(Events.COMPLETED, lambda: self.bar.close())

    def _start(self, engine: Engine) -> None:
        self.bar = progress(None, self.what, (engine.state.max_epochs or 1) * (engine.state.epoch_length or 0))
