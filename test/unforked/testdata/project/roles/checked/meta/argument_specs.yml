argument_specs:
  main:
    options:
      size: {type: int, default: 1}
