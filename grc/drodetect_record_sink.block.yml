id: drodetect_record_sink
label: Record Sink
category: '[Drodetect]'
flags: [python]

parameters:
- {id: receiver, label: Function, dtype: raw, default: print}

inputs:
- {domain: message, id: in}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.record_sink(${receiver})

documentation: |-
  Calls a Python function with each Window, Event and Health record from Fusion.
  If the function raises, the program ends with its message and a non-zero status.

file_format: 1
