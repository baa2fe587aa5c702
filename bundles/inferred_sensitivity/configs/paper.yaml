# An overlay on train.yaml: the paper's refits, which take many hours, and its norms at 76 years.
trees: 1000
refit: true
norm_age: 76.0
