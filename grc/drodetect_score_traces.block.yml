id: drodetect_score_traces
label: Score Traces
category: '[Drodetect]'
flags: [python]

parameters:
- {id: points, label: Points, dtype: int, default: '256'}
- {id: bearing, label: Bearing Output, dtype: bool, default: 'False', hide: part}

inputs:
- {domain: message, id: in}

outputs:
- {domain: stream, dtype: float, vlen: '${ points }', label: audio}
- {domain: stream, dtype: float, vlen: '${ points }', label: rf}
- {domain: stream, dtype: float, vlen: '${ points }', label: fused}
- {domain: stream, dtype: float, vlen: '${ points }', label: azimuth, hide: '${ not bearing }'}
- {domain: message, id: alarm, optional: true}
- {domain: message, id: listening, optional: true}

templates:
  imports: from gnuradio import drodetect
  make: drodetect.score_traces(${points}, ${bearing})

documentation: |-
  Turns Fusion's records into what Qt widgets show. The streams feed a QT GUI Vector Sink: each item
  is a trace of probability, four points a second with the newest last, and 0 where a sensor is silent.
  The message ports drive QT GUI LED Indicators: alarm is lit during an event, and listening while
  scores arrive and no sensor is down.
  Bearing Output: a trace of the azimuth while a drone is heard, and otherwise of -100.

file_format: 1
