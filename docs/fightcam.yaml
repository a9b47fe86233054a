# fightcam's settings. To use one, delete the # before its name and keep the spaces before it.
# Put passwords in 'single quotes'. A saved edit applies within seconds.
# It then says how it is doing in status.txt, beside this file.

# The format of this file.
#version: 1

# The camera's name in topics and events: letters, digits, - and _. By default, unique to the
# device.
#name: front-door

# Where the picture comes from.
camera:
  # picamera, demo (a simulated scene, repeated), a USB camera such as /dev/video0, an rtsp://
  # address, or a video file (played in real time, then fightcam exits).
  #source: picamera
  # The rtsp:// address of the same camera's full-size stream. Clips are recorded from it.
  #main_stream: "rtsp://192.168.1.20/stream1"
  # The RTSP camera's user.
  #username: viewer
  # The RTSP camera's password. It may instead come from password_file or the environment variable
  # FIGHTCAM_CAMERA_PASSWORD.
  #password: ''
  # A file that holds the password.
  #password_file: /etc/fightcam/secret.txt
  # Pi and USB cameras: pixels.
  #width: 640
  # Pi and USB cameras: pixels.
  #height: 480
  # Pi camera: frames a second. Fewer are brighter at night, but blurred.
  #fps: 20
  # Degrees to turn the picture clockwise so that people stand upright.
  #rotation: 0
  # Pi camera: the mains frequency, if lamps make the picture flicker.
  #flicker_hz: 50
  # Pi camera with a motorised lens: the fixed focus distance in metres.
  #focus_m: 4.0
  # Seconds without a frame before the camera counts as failed.
  #timeout_s: 3.0
  # Seconds without a new picture before it counts as frozen.
  #frozen_s: 10.0

# What counts as a fight. Polygons are lists of [x, y] corners, as fractions from the top left.
detection:
  # The score that counts as fighting. Lower catches more fights and raises more false alarms. By
  # default, the one stored in the model.
  #threshold: 0.93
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

# Messages to a phone or a mailbox, with no server of your own.
notify:
  # Apprise addresses: ntfy, Telegram, Pushover, e-mail and many more. Each is told of fights, and
  # of a camera or disk that fails.
  #urls: ["ntfys://ntfy.example/TOPIC"]
  # It gets each event's JSON, as MQTT carries it, by POST.
  #webhook: "https://example.org/hook"
  # Attach a picture to each message about a fight.
  #send_snapshots: false
  # Once a week: alerts, marks, hours blind or disarmed, and what awaits review.
  #weekly_digest: false
  # It is fetched once a minute, so that an outside monitor notices a dead device.
  #heartbeat: "https://example.org/ping"
  # HTTP requests of your own shape, for a recorder or an alarm panel.
  #requests: [{when: fight_start, method: POST, url: "http://nvr.example/{camera}", json: {score: "{score}"}, headers: {}}]

  # Who else is told of a fight that nobody acknowledges.
  escalate:
    # Seconds from the alert.
    #after_s: 60
    # Apprise addresses.
    #urls: ["mailtos://user:password@example.org?to=owner@example.org"]

# Alerts through an MQTT broker, under fightcam/<name>/.
mqtt:
  # The broker. No host, no MQTT.
  #host: broker.local
  # By default 1883, or 8883 with tls.
  #port: 1883
  # The user at the broker.
  #username: fightcam
  # That user's password. It may instead come from password_file or the environment variable
  # FIGHTCAM_MQTT_PASSWORD.
  #password: ''
  # A file that holds the password.
  #password_file: /etc/fightcam/secret.txt
  # Encrypt, and verify the broker's certificate and name.
  #tls: false
  # With tls: the authority that signed the broker's certificate. By default, the system's.
  #ca_file: ca.crt
  # Let anyone who may publish to the broker acknowledge, snooze, arm, disarm and set the threshold.
  #allow_commands: false
  # Let them acknowledge alerts, and nothing else.
  #allow_acknowledge: false
  # Publish a picture with each alert.
  #send_snapshots: false
  # Announce the camera to Home Assistant.
  #home_assistant: true
  # Home Assistant's discovery prefix.
  #discovery_prefix: homeassistant
  # Events kept while the broker is down. Beyond it the oldest go.
  #outbox_size: 1000
  # An event sent this many seconds late is marked delayed.
  #delayed_after_s: 10.0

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

# A snapshot and a clip of each event.
evidence:
  # Record them. Check what the law allows first.
  #enabled: false
  # Their folder, perhaps on a USB disk. By default, media under storage.path.
  #path: /mnt/usb/fightcam
  # Seconds recorded before the fight began.
  #pre_roll_s: 5.0
  # Seconds recorded after the fight has ended.
  #post_roll_s: 5.0
  # A clip stops this many seconds after its alert.
  #max_clip_s: 120.0
  # Beyond this the oldest go, unless they are marked as fights.
  #max_size_mb: 2000.0
  # Older ones go, unless they are marked.
  #max_age_days: 30.0
  # Recording always leaves this much of the disk free.
  #min_free_mb: 500.0

# The page for aiming, tuning and reviewing.
web:
  # No password, no web page. It may instead come from password_file or the environment variable
  # FIGHTCAM_WEB_PASSWORD.
  #password: ''
  # A file that holds the password.
  #password_file: /etc/fightcam/secret.txt
  # The address to listen on; 127.0.0.1 behind a TLS proxy.
  #host: "0.0.0.0"
  # The port to listen on.
  #port: 8080
  # Where a phone finds the page, for links in messages. By default, this device's address.
  #url: "https://front-door.local/"

# Several cameras, by name. The sections above are their defaults, and each entry overrides single
# keys. With none, the sections above are the one camera.
#cameras: {door: {camera: {source: picamera}}, yard: {camera: {source: "rtsp://yard/1"}}}
