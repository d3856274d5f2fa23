id: drodetect_command_output
label: Command Output
category: '[Drodetect]'
flags: [python]

parameters:
- {id: command, label: Command, dtype: raw, default: '["aplay", "siren.wav"]'}
- {id: kinds, label: Run On, dtype: raw, default: '["alarm"]'}
- {id: run, label: Station, dtype: raw, default: None}
- {id: log, label: Log File, dtype: file_save, default: '', hide: part}
- {id: timeout_s, label: Timeout (s), dtype: real, default: '30', hide: part}

inputs:
- {domain: message, id: in}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.command_output(${command}, ${run}, ${log}, on=${kinds}, timeout_s=${timeout_s})

documentation: |-
  Runs a program for each alarm, to sound a siren or switch a relay. Connect it after Event Log.
  The program gets the alert as a line of JSON on its standard input. No shell is involved.

  Command: a list of the program and its arguments.
  Run On: a list of any of "alarm", "identified", "alarm_end", "sensor_down" and "sensor_up".
  Station: the ID of a Station block, or None for a live one called "station".
  Log File: the one that Event Log writes; empty for the default. It holds silences.
  Timeout: the program is killed after this long.

file_format: 1
