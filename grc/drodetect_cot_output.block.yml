id: drodetect_cot_output
label: Cursor-on-Target Output
category: '[Drodetect]'
flags: [python]

parameters:
- {id: url, label: URL, dtype: string, default: ''}
- {id: run, label: Station, dtype: raw, default: None}
- {id: log, label: Log File, dtype: file_save, default: '', hide: part}
- {id: radius_m, label: Radius (m), dtype: real, default: '200'}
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
    drodetect.cot_output(${url}, ${run}, ${log}, radius_m=${radius_m},
    tls=drodetect.TlsFiles(${ca_file}, ${cert_file}, ${key_file}, server_name=${server_name}))

documentation: |-
  Shows the station and its alarms in TAK. Connect it after Event Log.

  URL: udp://HOST:PORT, tcp://HOST:PORT or tls://HOST:PORT.
  Station: the ID of a Station block that gives a position.
  Radius: how far the station can detect. A drone is marked at the station, with this circle.
  Log File: the one that Event Log writes; empty for the default. It holds silences, which
  "drodetect silence" and Live Page set, and alerts that are not yet delivered.
  CA File, Certificate, Key: PEM files for TLS. Empty trusts the system's authorities.
  A key's password goes in the environment variable DRODETECT_KEY_PASSWORD.
  Server Name: the name in the server's certificate, if that is not the URL's host.

file_format: 1
