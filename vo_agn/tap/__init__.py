"""The pyvo plugin, the TAP service and DaCHS publishing."""
