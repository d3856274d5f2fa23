id: drodetect_terminal
label: Terminal
category: '[Drodetect]'
flags: [python]

parameters:
- {id: show_windows, label: Show Windows, dtype: bool, default: 'False'}
- {id: as_json, label: JSON Lines, dtype: bool, default: 'False', hide: part}

inputs:
- {domain: message, id: in}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.terminal(${show_windows}, ${as_json})

documentation: |-
  Prints a line for each alarm, finished event and change of health, and for each window if asked.

file_format: 1
