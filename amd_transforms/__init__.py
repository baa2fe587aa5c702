"""From files to scans to tensors. Knows no outcome and no study."""

from amd_transforms.errors import ScanError
from amd_transforms.find_retina import FindRetina, FindRetinad
from amd_transforms.flatten_retina import FlattenRetina, FlattenRetinad
from amd_transforms.load_scan import LoadScan, LoadScand
from amd_transforms.mask_vitreous import MaskVitreous, MaskVitreousd
from amd_transforms.rand_move import RandMove, RandMoved
from amd_transforms.readers.formats import find_exports
from amd_transforms.readers.monai_reader import OCTReader
from amd_transforms.readers.nifti import write_nifti
from amd_transforms.readers.read_scan import list_series, read_scan, scan_files
from amd_transforms.remove_wedges import RemoveWedges, RemoveWedgesd
from amd_transforms.resample import Resample, Resampled
from amd_transforms.scale_brightness import ScaleBrightness, ScaleBrightnessd
from amd_transforms.scan import BOUNDARIES, Scan, Spacing
from amd_transforms.select_bscans import SelectBScans, SelectBScansd
from amd_transforms.to_volume import ToVolume, ToVolumed

__all__ = [
    "BOUNDARIES",
    "FindRetina",
    "FindRetinad",
    "FlattenRetina",
    "FlattenRetinad",
    "LoadScan",
    "LoadScand",
    "MaskVitreous",
    "MaskVitreousd",
    "OCTReader",
    "RandMove",
    "RandMoved",
    "RemoveWedges",
    "RemoveWedgesd",
    "Resample",
    "Resampled",
    "ScaleBrightness",
    "ScaleBrightnessd",
    "Scan",
    "ScanError",
    "SelectBScans",
    "SelectBScansd",
    "Spacing",
    "ToVolume",
    "ToVolumed",
    "find_exports",
    "list_series",
    "read_scan",
    "scan_files",
    "write_nifti",
]
