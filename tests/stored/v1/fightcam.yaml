version: 1
name: front-door
camera:
  source: picamera
detection:
  threshold: 0.9
  model: model.tflite
  zones:
    door: [[0, 0], [0.5, 0], [0.5, 1]]
mqtt:
  host: broker.local
  port: 1884
gpio:
  pin: 17
storage:
  path: .
web:
  port: 8081
  password: 01234567890
