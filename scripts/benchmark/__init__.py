"""Each feature beside what a competent user would write with stock libraries."""
