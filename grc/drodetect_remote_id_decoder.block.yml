id: drodetect_remote_id_decoder
label: Remote ID Decoder
category: '[Drodetect]'
flags: [python]

inputs:
- {domain: message, id: in}

outputs:
- {domain: message, id: sightings}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.remote_id_decoder()

documentation: |-
  Reads Remote ID Demodulator's frames, and joins each sender's messages into sightings:
  serial number, model, position and pilot.
  Connect sightings to Link Scorer's in, and count this block in its Decoders.
  To see them without Fusion, connect a Terminal.

file_format: 1
