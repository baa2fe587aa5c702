imports:
- $import functools
- $import torch
- $import amd_workflows
- $import amd_workflows.bundle
- $import amd_workflows.sensitivity
initialize:
- $amd_workflows.bundle.prepare()
config: null
bundle_root: null
dataset_dir: $@config.require('cohort').parent
cohort: null
output_dir: runs/predictions
overwrite: false
trust_code: false
cache_dir: null
device: $'cuda' if torch.cuda.is_available() else 'cpu'
precision: auto
scheduler: null
resamples: 1000
seed: 0
columns: null
codes: null
acuity: null
date_format: null
encoding: utf-8
worksheet: null
axes: null
axial_um: null
lateral_um: null
bscan_um: null
skip_invalid: false
um_per_degree: 290.0
stimulus_deg: 0.43
fundus_field_deg: 36.5
image_field_deg: 30.0
map_step_deg: 0.25
preprocessing:
  _target_: Compose
network_def:
  _target_: torch.nn.Identity
uses_scans: false
network: $amd_workflows.bundle.with_weights(@network_def, @bundle_root / 'models'
  / 'model.pt', @device)
sidecar:
  _target_: tabular.load_sidecar
  path: $@bundle_root / 'models' / 'sidecar.json'
run_folder:
  _target_: amd_workflows.data.RunFolder
  path: '@output_dir'
  overwrite: '@overwrite'
  inputs:
  - '@cohort'
  - '@bundle_root'
  trains: false
sheet:
  _target_: amd_workflows.data.open_cases
  path: $@config.require('cohort')
  columns: '@columns'
  codes: '@codes'
  acuity: '@acuity'
  date_format: '@date_format'
  encoding: '@encoding'
  worksheet: '@worksheet'
scans:
  _target_: amd_workflows.data.ScanStore
  preprocessing: '@preprocessing'
  cache_dir: '@cache_dir'
  scheduler: '@scheduler'
  axes: '@axes'
  axial_um: '@axial_um'
  lateral_um: '@lateral_um'
  bscan_um: '@bscan_um'
exams:
  _target_: amd_workflows.sensitivity.read_exams
  _requires_: '@run_folder'
  config: '@config'
  training: false
cases: $@exams.cases
dataset: $@exams.eyes
inferer: $functools.partial(amd_workflows.sensitivity.dense_map, @config, @exams,
  @sidecar['models'])
evaluator:
  _target_: amd_workflows.engines.ScanEvaluator
  device: cpu
  dataset: '@dataset'
  inferer: '@inferer'
inference:
- $amd_workflows.sensitivity.save_predictions(@config)
run: '@inference'
