id: drodetect_event_log
label: Event Log
category: '[Drodetect]'
flags: [python]

parameters:
- {id: path, label: File, dtype: file_save, default: ''}
- {id: run, label: Station, dtype: raw, default: None}

inputs:
- {domain: message, id: in}

outputs:
- {domain: message, id: records, optional: true}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.event_log(${path}, ${run})

documentation: |-
  Adds every record from Fusion to a SQLite log, then passes it on. Connect alerts after it,
  so that an alarm is stored before it is announced. `drodetect serve FILE` shows the log.
  File: empty for the station's default log.
  Station: the ID of a Station block, or None for a live one called "station".

file_format: 1
