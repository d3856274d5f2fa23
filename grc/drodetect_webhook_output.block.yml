id: drodetect_webhook_output
label: Webhook Output
category: '[Drodetect]'
flags: [python]

parameters:
- {id: url, label: URL, dtype: string, default: ''}
- {id: run, label: Station, dtype: raw, default: None}
- {id: log, label: Log File, dtype: file_save, default: '', hide: part}
- id: body
  label: Body
  dtype: enum
  options: [auto, json, text, ntfy, discord, slack]
  option_labels: [By URL, JSON, Text, ntfy, Discord, Slack]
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
    drodetect.webhook_output(${url}, ${run}, ${log}, body='${body}',
    tls=drodetect.TlsFiles(${ca_file}, ${cert_file}, ${key_file}, server_name=${server_name}))

documentation: |-
  Posts each alarm, its end, and each sensor's failure and return. Connect it after Event Log.
  A slow or dead receiver never delays the flowgraph, and later gets what it missed, in order.

  URL: http:// or https://, with USER:PASSWORD@ if needed. It is saved with the flowgraph.
  Station: the ID of a Station block, or None for a live one called "station".
  Body: the whole alert as JSON, or its one sentence as text or in the form that a service takes.
  By URL knows ntfy, Discord and Slack, and sends JSON to any other.
  Log File: the one that Event Log writes; empty for the default. It holds silences, which
  "drodetect silence" and Live Page set, and alerts that are not yet delivered.
  CA File, Certificate, Key: PEM files for TLS. Empty trusts the system's authorities.
  A key's password goes in the environment variable DRODETECT_KEY_PASSWORD.
  Server Name: the name in the server's certificate, if that is not the URL's host.

file_format: 1
