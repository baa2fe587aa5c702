"""The layers of one eye, with its disease, as maps of thickness and reflectivity."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from amd_transforms.simulation.maps import Fundus


@dataclass(frozen=True, kw_only=True)
class Disease:
    """What an eye has. Lengths are in µm, and the defaults give a healthy eye.

    Attributes:
        cst_um: fluid is added until ILM to RPE averages this over the central millimetre.
        fluid_shares: how that is split between intraretinal fluid, subretinal fluid and hyperreflective material.
        ped_centre: distance from the fovea, towards the disc and towards superior.
        hypertransmission: the share of its pigment that the RPE has lost over the PED.
        ped_grain: how uneven the PED's content is, as the SD of its log reflectivity.
        onl_loss: the largest share of the outer nuclear layer that is lost, in patches.
    """

    drusen: int = 0
    ped_height: float = 0
    ped_radius: float = 900
    ped_centre: tuple[float, float] = (0, 0)
    ped_serous: bool = False
    hypertransmission: float = 0
    atrophy_radius: float = 0
    cst_um: float = 0
    fluid_shares: tuple[float, float, float] = (0.5, 0.4, 0.1)
    foci: int = 0
    ped_grain: float = 0.45
    onl_loss: float = 0


@dataclass
class Band:
    """A layer. `reflectivity` is in Heidelberg's raw units, and `attenuation` is per µm, there and back."""

    thickness: np.ndarray
    reflectivity: np.ndarray | float
    attenuation: np.ndarray | float = 0.0005


@dataclass
class Anatomy:
    """Bands from the ILM down. `bruchs` is the depth of Bruch's membrane, from any origin."""

    bands: dict[str, Band]
    bruchs: np.ndarray
    oedema: np.ndarray
    atrophy: np.ndarray
    detachment: np.ndarray = field(repr=False)

    def tops(self) -> dict[str, np.ndarray]:
        """The depth of each band's upper surface."""
        thickness = np.stack([band.thickness for band in self.bands.values()])
        depth = dict(zip(self.bands, np.cumsum(thickness, axis=0) - thickness, strict=True))
        return {name: top - depth["bruchs"] + self.bruchs for name, top in depth.items()}

    def central_thickness(self, fundus: Fundus) -> float:
        tops = self.tops()
        return float((tops["rpe"] - tops["rnfl"])[fundus.radius <= 500].mean())


def grow_eye(fundus: Fundus, disease: Disease) -> Anatomy:
    rng, flat = fundus.rng, np.zeros_like(fundus.x)
    bruchs = (
        rng.normal(0, 0.035) * fundus.x
        + rng.normal(0, 0.02) * fundus.y
        - fundus.radius**2 / rng.uniform(45_000, 200_000)
        + 12 * fundus.noise(2500)
    )
    anatomy = Anatomy(_healthy_bands(fundus), bruchs, flat, flat, flat)
    if disease.atrophy_radius:
        _add_atrophy(anatomy, fundus, disease.atrophy_radius)
    if disease.onl_loss:
        anatomy.bands["onl"].thickness *= 1 - disease.onl_loss * expit(2.5 * (fundus.noise(1600) - 0.2))
    _lift_rpe(anatomy, fundus, disease)
    _smooth_surface(anatomy, fundus)
    if (extra := disease.cst_um - anatomy.central_thickness(fundus)) > 0:
        _add_fluid(anatomy, fundus, extra * np.array(disease.fluid_shares) / sum(disease.fluid_shares))
    return anatomy


def _rim_and_cones(radius: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.exp(-(((radius - 1150) / 1100) ** 2)), np.exp(-((radius / 550) ** 2))


def healthy_onl(radius: np.ndarray) -> np.ndarray:
    rim, cones = _rim_and_cones(radius)
    return 66 + 52 * cones + 10 * rim


def _healthy_bands(fundus: Fundus) -> dict[str, Band]:
    rng, radius = fundus.rng, fundus.radius
    pit_radius = rng.uniform(400, 620)
    inner = 1 - np.exp(-((radius / pit_radius) ** 1.7))
    rim, cones = _rim_and_cones(radius)
    towards_disc = np.exp(-np.hypot(fundus.x - 4400, np.abs(fundus.y) - 900) / 1900)
    blood = fundus.vessels()
    size = rng.normal(1, 0.05)

    def band(um: np.ndarray | float, reflectivity: float, attenuation: float = 0.0005, uneven: float = 0.05) -> Band:
        thickness = um * size * np.exp(rng.normal(0, 0.06) + uneven * (fundus.noise(500) + 0.7 * fundus.noise(70)))
        return Band(
            thickness,
            reflectivity * np.exp(rng.normal(0, 0.15) + 0.15 * fundus.noise(250) + 0.15 * fundus.noise(45)),
            attenuation,
        )

    bands = {
        "rnfl": band(3 + inner * (6 + radius / 220 + 85 * towards_disc) + 14 * blood, 0.11, 0.002),
        "gcl": band(inner * (22 + 32 * rim), 0.016),
        "ipl": band(inner * (28 + 15 * rim), 0.032),
        "inl": band(inner * (27 + 15 * rim), 0.008, uneven=0.08),
        "opl": band(2 + inner * 24, 0.026, uneven=0.12),
        "onl": band(healthy_onl(radius), 0.005),
        "elm": band(6, 0.035),
        "myoid": band(17 + 5 * cones, 0.009),
        "ez": band(12, 0.30, 0.004),
        "outer_segments": band(13 + 14 * cones, 0.045, 0.002),
        "subretinal_fluid": band(0, 0.0012),
        "subretinal_material": band(0, 0.06, 0.004),
        "rpe": band(29, 0.55, rng.uniform(0.05, 0.085), uneven=0.07),
        "under_rpe": band(0, 0.13, 0.004),
        "bruchs": band(5, 0.55, 0.01),
        "capillaries": band(22, 0.22, 0.006),
        "choroid": band(rng.uniform(110, 280), 0.20, rng.uniform(0.005, 0.009), uneven=0.1),
        "sclera": band(1000, 0.14, rng.uniform(0.007, 0.013), uneven=0),
    }
    bands["gcl"].reflectivity = bands["gcl"].reflectivity * (1 + 7 * blood)
    bands["ipl"].attenuation = 0.0005 + 0.06 * blood
    # Pigment is patchy, which streaks everything beneath it.
    bands["rpe"].attenuation = bands["rpe"].attenuation * np.exp(0.07 * fundus.noise(90))
    return bands


def _add_atrophy(anatomy: Anatomy, fundus: Fundus, radius: float) -> None:
    """The RPE and photoreceptors go, the inner retina sinks, and light floods the choroid."""
    distance = fundus.distance(fundus.rng.normal(0, 200, 2), radius, roughness=0.18)
    anatomy.atrophy = expit((1 - distance) * radius / 30) * expit(6 * (1.7 + fundus.noise(160)))
    margin = expit((1 - distance) * radius / 170 + 1)
    for name, loss in (("onl", 0.65), ("elm", 1), ("myoid", 1), ("ez", 1), ("outer_segments", 1)):
        anatomy.bands[name].thickness *= 1 - loss * margin
    anatomy.bands["rpe"].thickness *= 1 - 0.95 * anatomy.atrophy
    anatomy.bands["bruchs"].reflectivity *= 1 - 0.4 * anatomy.atrophy


def _lift_rpe(anatomy: Anatomy, fundus: Fundus, disease: Disease) -> None:
    """Drusen and a PED fill the space under the RPE, and the retina drapes over them."""
    rng, bands = fundus.rng, anatomy.bands
    lift = np.zeros_like(fundus.x)
    for centre in rng.normal(0, 1200, (disease.drusen, 2)):
        radius = np.clip(rng.lognormal(np.log(130), 0.4), 50, 400)
        lift = np.maximum(lift, radius * rng.uniform(0.2, 0.45) * fundus.dome(centre, radius, power=1.2))
    lift *= 1 - anatomy.atrophy
    if disease.ped_height:
        roughness, power = (0.05, 0.9) if disease.ped_serous else (0.15, 1.3)
        dome = fundus.dome(disease.ped_centre, disease.ped_radius, roughness, power)
        anatomy.detachment = (
            disease.ped_height * dome * np.exp(roughness * (0.7 * fundus.noise(420) + 0.3 * fundus.noise(130)))
        )
        lift = np.maximum(lift, anatomy.detachment)
        content = 0.004 if disease.ped_serous else 0.10
        bands["under_rpe"].reflectivity = np.where(dome > 0, content, bands["under_rpe"].reflectivity)
        bands["bruchs"].reflectivity *= 1 - 0.6 * (dome > 0)
        bands["rpe"].attenuation *= 1 - disease.hypertransmission * np.sqrt(dome)
    # An eye with many drusen has thin deposits between them too.
    deposits = min(disease.drusen / 15, 5) * np.maximum(fundus.noise(140) + 0.5, 0) ** 1.5 * (1 - anatomy.atrophy)
    bands["under_rpe"].thickness = lift = np.maximum(lift, deposits)

    bump = lift - fundus.blur(lift, 220)
    for name, share in (("outer_segments", 0.1), ("onl", 0.65), ("inl", 0.1)):
        limit = 0.8 * bands[name].thickness + 1e-6
        bands[name].thickness -= limit * np.tanh(share * bump / limit)
    bands["ez"].reflectivity *= 0.15 + 0.85 * np.exp(-lift / 50)


def _smooth_surface(anatomy: Anatomy, fundus: Fundus) -> None:
    """The ILM is taut, so the soft layers absorb the roughness of those beneath."""
    surface = anatomy.tops()["rnfl"]
    soft = [anatomy.bands[name] for name in ("rnfl", "gcl", "ipl", "inl", "onl")]
    stretch = (surface - fundus.blur(surface, 85)) / sum(band.thickness for band in soft)
    for band in soft:
        band.thickness *= 1 + np.clip(stretch, -0.5, 0.5)


def _add_fluid(anatomy: Anatomy, fundus: Fundus, central_um: np.ndarray) -> None:
    rng, bands, centre = fundus.rng, anatomy.bands, fundus.radius <= 500

    def pool(mean_um: float, radius: float, power: float) -> np.ndarray:
        shape = fundus.dome(rng.normal(0, 160, 2).clip(-300, 300), radius + 2 * mean_um, 0.1, power)
        return mean_um * shape / shape[centre].mean()

    anatomy.oedema = pool(central_um[0], rng.uniform(1300, 2000), 2.5)
    fluid, material = (
        pool(central_um[1], rng.uniform(1000, 1700), 1.7),
        pool(central_um[2], rng.uniform(700, 1000), 1.5),
    )
    inner_share = rng.uniform(0.2, 0.5) * (1 - 0.6 * np.exp(-((fundus.radius / 400) ** 2)))
    bands["inl"].thickness += inner_share * anatomy.oedema
    bands["onl"].thickness += (1 - inner_share) * anatomy.oedema
    bands["subretinal_fluid"].thickness, bands["subretinal_material"].thickness = fluid, material
    bands["ez"].reflectivity *= 0.2 + 0.8 * np.exp(-(fluid + 3 * material + 0.3 * anatomy.oedema) / 60)
