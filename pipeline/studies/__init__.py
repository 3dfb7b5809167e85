"""Questions put to samples and stacks: where time goes, whether rows add up, what heap fits."""
