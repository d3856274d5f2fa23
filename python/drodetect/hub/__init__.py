"""Many stations on one page, by way of an MQTT broker."""
