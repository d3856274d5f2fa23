id: drodetect_microphone_source
label: Microphone Source
category: '[Drodetect]'
flags: [python, throttle]

parameters:
- id: device
  label: Name
  dtype: string
  default: ''
- id: sample_rate
  label: Sample Rate
  dtype: real
  default: '16000'
- id: channels
  label: Channels
  dtype: int
  default: '1'
- id: fill
  label: Allow Fewer
  dtype: bool
  default: 'False'
  hide: part

outputs:
- domain: stream
  dtype: float
  vlen: ${channels}
- domain: message
  id: health
  optional: true

asserts:
- ${ 1 <= channels <= 32 }

templates:
  imports: from gnuradio import drodetect
  make: drodetect.microphone_source(${device}, ${sample_rate}, ${channels}, ${fill})

documentation: |-
  Sound from a microphone, a frame an item, with rx_time and gap tags.

  The device is read in a child process, so a hung driver cannot hang the flowgraph. While the
  microphone is absent, unplugged or stalled, the block says so at "health" and keeps trying to
  reopen it. Connect "health" to Fusion.

  Name: a name that "drodetect doctor" lists, or part of one. Empty takes a ReSpeaker, or else the
  default input.

  Sample Rate: in Hz. A device that does not offer it is resampled.

  Channels: a six-channel ReSpeaker gives its raw microphones for 1 to 4, and all its channels for 6.
  With 4, a tag tells Bearing and Audio Chain which array it is.

  Allow Fewer: a device that has fewer channels will do, and the others are silent.

file_format: 1
