id: drodetect_mqtt_output
label: MQTT Output
category: '[Drodetect]'
flags: [python]

parameters:
- {id: url, label: URL, dtype: string, default: ''}
- {id: run, label: Station, dtype: raw, default: None}
- {id: log, label: Log File, dtype: file_save, default: '', hide: part}
- {id: home_assistant, label: Home Assistant, dtype: bool, default: 'True', hide: part}
- {id: share_sound, label: Share Sound, dtype: bool, default: 'False', hide: part}
- {id: ca_file, label: CA File, dtype: file_open, default: '', hide: part}
- {id: cert_file, label: Certificate, dtype: file_open, default: '', hide: part}
- {id: key_file, label: Key, dtype: file_open, default: '', hide: part}
- {id: server_name, label: Server Name, dtype: string, default: '', hide: part}

inputs:
- {domain: message, id: in}

asserts:
- ${ url != '' }

templates:
  imports: from gnuradio import drodetect
  make: >-
    drodetect.mqtt_output(${url}, ${run}, ${log}, home_assistant=${home_assistant},
    share_sound=${share_sound},
    tls=drodetect.TlsFiles(${ca_file}, ${cert_file}, ${key_file}, server_name=${server_name}))

documentation: |-
  Publishes alarms, health and bearings under drodetect/<station>/. Connect it after Event Log.
  A slow or dead broker never delays the flowgraph, and later gets what it missed, in order.

  URL: mqtt://[USER@]HOST:PORT, or mqtts:// for TLS. The password is read from the environment
  variable DRODETECT_MQTT_PASSWORD, so that it is not saved with the flowgraph.
  Station: the ID of a Station block, or None for a live one called "station".
  Home Assistant: also publish discovery messages.
  Share Sound: let a hub have the sound of events, which may hold speech.
  Log File: the one that Event Log writes; empty for the default. It holds silences, which
  "drodetect silence" and Live Page set, and alerts that are not yet delivered.
  CA File, Certificate, Key: PEM files for TLS. Empty trusts the system's authorities.
  A key's password goes in the environment variable DRODETECT_KEY_PASSWORD.
  Server Name: the name in the server's certificate, if that is not the URL's host.

file_format: 1
