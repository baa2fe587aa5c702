# Scores a trained bundle on a table with exams. Every other key comes from that bundle's inference.yaml.
imports:
- $import functools
- $import torch
- $import amd_workflows
- $import amd_workflows.bundle
- $import amd_workflows.sensitivity
initialize:
- $amd_workflows.bundle.prepare()
output_dir: runs/evaluation

evaluating:
- $@sheet.require('sensitivity' if 'x_deg' in @sheet else 'perimetry', ' to evaluate against')
- "@inference"
run: "@evaluating"
