# The variables that each prompt is given. A replacement is checked against them when the config is loaded.
normalize: [kind, question, options, reply]  # kind: choice, yes_no, count, moment, span or spans
