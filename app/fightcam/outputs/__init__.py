"""Where events go: MQTT, Home Assistant, GPIO and the recorder."""
