# fightcam's settings. To use one, delete the # before its name and keep the spaces before it.
# Put passwords in 'single quotes'. A saved edit applies within seconds; status.txt says how it went.

#name: front-door
camera:
  #source: picamera    # or /dev/video0, or 'rtsp://192.168.1.20/stream2'
  #username: viewer    # a network camera's login
  #password: ''
notify:
  #urls: ["ntfys://ntfy.example/TOPIC"]    # your phone: ntfys://ntfy.sh/ and a long, secret topic
mqtt:
  #host: broker.local    # a broker, such as Home Assistant's
  #username: fightcam
  #password: ''
web:
  #password: ''    # turns the page on: https://ADDRESS:8443
evidence:
  #enabled: false    # true records each fight, which marking needs

# Most owners need no more. docs/configuration.md has the other keys of those sections:
# - camera: main_stream, password_file, certificate, width, height, fps, rotation, flicker_hz,
# focus_m, timeout_s, frozen_s
# - notify: webhook, send_snapshots, weekly_digest, heartbeat, requests, escalate
# - mqtt: port, password_file, tls, ca_file, allow_commands, allow_acknowledge, send_snapshots,
# home_assistant, discovery_prefix, outbox_size, delayed_after_s
# - web: password_file, host, port, tls, tls_port, staff_password, url
# - evidence: path, pre_roll_s, post_roll_s, max_clip_s, max_size_mb, max_age_days, min_free_mb

# The format of this file.
#version: 1

# What counts as a fight. Polygons are lists of [x, y] corners, as fractions from the top left.
detection:
  # The score that counts as fighting. Lower catches more fights and raises more false alarms. By
  # default, the one stored in the model.
  #threshold: 0.95
  # If set, the camera keeps its own threshold at this budget, in small daily moves that start from
  # threshold.
  #false_alarms_per_week: 2
  # Seconds that the score must stay at the threshold before the alert. Longer is quieter.
  #min_duration_s: 0.2
  # Seconds below the threshold before a fight has ended.
  #release_s: 3.0
  # Seconds after a fight has ended before the next alert.
  #cooldown_s: 5.0
  # A model made by fightcam train. By default, the shipped one.
  #model: my-model.tflite
  # auto lets a video network check suspicious motion, and off leaves the decision to motion. full
  # and light mean the same as auto.
  #verifier: auto
  # Named polygons. If any is set, only fights inside one count, and events name it.
  #zones: {door: [[0.0, 0.0], [0.5, 0.0], [0.5, 1.0], [0.0, 1.0]]}
  # Polygons whose motion is ignored, such as a television.
  #ignore: [[[0.8, 0.0], [1.0, 0.0], [1.0, 0.2], [0.8, 0.2]]]

# What nobody may see.
privacy:
  # Polygons painted black in every picture that is shown, stored or sent. Fights there are still
  # detected unless detection.ignore covers them too.
  #masks: [[[0.0, 0.0], [0.2, 0.0], [0.2, 0.3], [0.0, 0.3]]]

# Early warning from how people move towards each other.
phases:
  # Publish advisory pre_fight events over MQTT. They never switch the GPIO line.
  #enabled: false

# A line for a relay, a buzzer or an alarm panel.
gpio:
  # The BCM (GPIO) number, not the header's. No pin, no GPIO.
  #pin: 17
  # By default the Pi's header, found by its label.
  #chip: /dev/gpiochip0
  # The relay switches on when the line is low. Then use pin 5 or 6, which start high.
  #active_low: false
  # pulse: on for pulse_s when a fight starts. hold: on until it ends.
  #mode: pulse
  # The length of a pulse in seconds.
  #pulse_s: 2.0
  # In either mode, the line is never on for more seconds than this.
  #max_on_s: 60.0

# When alerts are raised.
arming:
  # Armed only in these stretches; with none, always. A command holds until the schedule next
  # changes. The schedule never disarms while the clock is unsynchronised.
  #schedule: [{days: [fri, sat], start: "22:30", end: "04:00"}]
  # The time zone of the schedule, of messages and of the page. By default, the system's.
  #timezone: Europe/Madrid

# The list of events, alerts that wait for the broker, and the effect of commands.
storage:
  # The folder that holds them.
  #path: /var/lib/fightcam
  # Beyond this many the oldest events go. Those marked as fights stay, and do not count.
  #max_events: 10000

# Several cameras, by name. The sections above are their defaults, and each entry overrides single
# keys. With none, the sections above are the one camera.
#cameras: {door: {camera: {source: picamera}}, yard: {camera: {source: "rtsp://yard/1"}}}
