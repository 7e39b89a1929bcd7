"""Print an address to a PDF file with WebKit, whose driver cannot. Run by the system's Python."""

import sys
from pathlib import Path

import gi

gi.require_versions({"Gtk": "3.0", "WebKit2": "4.1"})
from gi.repository import Gtk, WebKit2  # noqa: E402

address, pdf = sys.argv[1:]
view, window, settings = WebKit2.WebView(), Gtk.Window(), Gtk.PrintSettings()
settings.set_printer("Print to File")
settings.set("output-uri", Path(pdf).as_uri())
job = WebKit2.PrintOperation(web_view=view, print_settings=settings)
job.connect("finished", Gtk.main_quit)


def print_once_drawn(_, event):
    if event == WebKit2.LoadEvent.FINISHED:
        wait = "await Promise.all([...document.querySelectorAll('canvas')].map((c) => c.drawn))"
        view.call_async_javascript_function(wait, -1, *[None] * 4, lambda *_: job.print_())


view.connect("load-changed", print_once_drawn)
view.load_uri(address)
window.add(view)
window.show_all()
Gtk.main()
