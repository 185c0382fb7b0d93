base: thin-aligned.yaml
stages:
  tumor:
    framing: {type: box}
