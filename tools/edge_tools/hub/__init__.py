"""The control room: it stores the fleet's alerts, and serves the page in `page/`.

`server` puts it together. `intake` takes messages from the broker into the `database`. `web` is the
application; each `*_web` module, and `web` in each folder, adds the routes of one topic.
"""
