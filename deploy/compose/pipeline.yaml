extends: ../example/billiards.yaml
name: billiards

defaults:
  # The sample has only the last two weeks, so long steps pass the empty months quickly.
  time: {step: 30d}
