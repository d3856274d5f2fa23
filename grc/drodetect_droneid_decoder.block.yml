id: drodetect_droneid_decoder
label: DroneID Decoder
category: '[Drodetect]'
flags: [python]

inputs:
- {domain: message, id: in}

outputs:
- {domain: message, id: sightings}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.droneid_decoder()

documentation: |-
  Decodes Link Finder's DJI DroneID bursts into sightings: serial number, model, position and
  pilot. An encrypted burst is reported as such, and read no further.
  Connect sightings to Link Scorer's in, and count this block in its Decoders.
  To see them without Fusion, connect a Terminal.

file_format: 1
