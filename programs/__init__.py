"""The bundled worlds, controllers and studies."""
