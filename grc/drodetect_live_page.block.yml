id: drodetect_live_page
label: Live Page
category: '[Drodetect]'
flags: [python]

parameters:
- {id: run, label: Station, dtype: raw, default: None}
- {id: log, label: Log File, dtype: file_save, default: '', hide: part}
- {id: audio_rate, label: Audio Rate, dtype: real, default: '0'}
- {id: channels, label: Channels, dtype: int, default: '1', hide: part}
- {id: iq_rate, label: IQ Rate, dtype: real, default: '0'}
- id: sample_format
  label: IQ Format
  dtype: enum
  options: [ci8, cf32]
  option_attributes:
    dtype: [byte, complex]
    vlen: [2, 1]
  hide: part
- {id: host, label: Host, dtype: string, default: 127.0.0.1, hide: part}
- {id: port, label: Port, dtype: int, default: '8737'}
- {id: site_map, label: Map, dtype: file_open, default: '', hide: part}
- {id: map_bounds_deg, label: Map Bounds, dtype: real_vector, default: '[]', hide: part}

inputs:
# Hidden ports keep their numbers, so the first one is IQ when there is no audio.
- domain: stream
  label: samples
  dtype: ${ 'float' if audio_rate else sample_format.dtype }
  vlen: ${ channels if audio_rate else sample_format.vlen }
  hide: ${ not (audio_rate or iq_rate) }
- domain: stream
  label: iq
  dtype: ${sample_format.dtype}
  vlen: ${sample_format.vlen}
  hide: ${ not (audio_rate and iq_rate) }
- {domain: message, id: in}

templates:
  imports: from gnuradio import drodetect
  make: >-
    drodetect.live_page(${run}, ${log}, audio_rate=${audio_rate}, channels=${channels},
    iq_rate=${iq_rate}, sample_format='${sample_format}', host=${host}, port=${port},
    map=${site_map}, map_bounds_deg=${map_bounds_deg})

documentation: |-
  Serves the live page at http://HOST:PORT/. Connect "in" after Event Log.

  Station: the ID of a Station block, or None for a live one called "station".
  Log File: the one that Event Log writes; empty for the default. The list of events comes from it.
  Audio Rate, IQ Rate: in Hz. Each that is not 0 adds an input, audio first, for the spectrogram
  or the waterfall.
  Map: GeoJSON of the site, or a picture with north up.
  Map Bounds: a picture's south, west, north and east edges, in degrees.
  Host: any address but loopback needs a token in the environment variable DRODETECT_PAGE_TOKEN.

file_format: 1
