choice: [question, options, earlier, task]
proactive: [instruction, expected_output]
