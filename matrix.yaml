matrix:
  cuda: [12.9]
