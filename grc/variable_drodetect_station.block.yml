id: variable_drodetect_station
label: Station
category: '[Drodetect]'
flags: [show_id, python]

parameters:
- {id: station, label: Name, dtype: string, default: "'station'"}
- {id: latitude_deg, label: Latitude, dtype: raw, default: None}
- {id: longitude_deg, label: Longitude, dtype: raw, default: None}
- {id: heading_deg, label: Heading, dtype: raw, default: None}
- {id: replay, label: Replay, dtype: bool, default: 'False', hide: part}
- {id: simulated, label: Simulated, dtype: bool, default: 'False', hide: part}

value: ${ station }

templates:
  imports: from gnuradio import drodetect
  var_make: >-
    self.${id} = ${id} = drodetect.Run(station=${station},
    place=drodetect.Place(${latitude_deg}, ${longitude_deg}, ${heading_deg}),
    replay=${replay}, simulated=${simulated})

documentation: |-
  Who and where this station is. Give this block's ID to Event Log, Live Page and each alert block,
  so that they agree on times and event ids.

  Name: up to 64 characters, without / + or #.
  Latitude, Longitude: WGS 84 degrees, or None.
  Heading: compass direction of the microphone array's +x axis, or None. It turns azimuths into
  compass bearings.
  Replay: True when the samples come from a file.
  Simulated: True when they come from a scene.

file_format: 1
