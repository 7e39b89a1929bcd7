"""The Kivy app: it draws the stage's screen, and reports frames, keys and the pointer."""

from pathlib import Path

from kivy.app import App
from kivy.base import EventLoop
from kivy.clock import Clock
from kivy.graphics.opengl import glFinish
from kivy.uix.textinput import TextInput
from kivy.uix.widget import Widget

from gaze_platform.recorder.screens import Screen, name_of
from gaze_platform.recorder.stage import TYPED, Press, Stage, key_name
from gaze_platform.recorder.trackers import Tracker
from gaze_platform.recorder.window import pages
from gaze_platform.recorder.window.monitors import display_of
from gaze_platform.recorder.window.painter import ACCENT, BACKGROUND, INK, Painter

_CLEAR = (0, 0, 0, 0)


class RecorderApp(App):
    title = "Gaze Platform"
    use_kivy_settings = False

    def __init__(self, stage: Stage, tracker: Tracker, font: Path) -> None:
        super().__init__()
        self._window = EventLoop.window
        self._stage, self._tracker, self._font = stage, tracker, font
        self._painted: tuple[Screen | None, object] = (None, None)
        self._appearing: Screen | None = None
        self._held: set[int] = set()
        self._page = Widget()
        self._entry = TextInput(
            multiline=False,
            write_tab=False,
            cursor_blink=False,  # a blinking cursor draws the eye
            use_bubble=False,
            unfocus_on_touch=False,
            background_color=_CLEAR,
            foreground_color=INK,
            cursor_color=ACCENT,
            font_name=str(font),
        )
        stage.display = display_of(tuple(self._window.size))

    def build(self) -> Widget:
        self._window.clearcolor = BACKGROUND
        self._window.show_cursor = self._tracker.source == "mouse"
        self._window.bind(
            on_key_down=self._key_down,
            on_key_up=self._key_up,
            on_flip=self._flip,
            focus=self._focus_changed,
            mouse_pos=self._pointer_moved,
        )
        self._entry.bind(text=self._text_changed)
        Clock.schedule_interval(self._frame, 0)
        root = Widget()
        root.add_widget(self._page)
        return root

    def open_settings(self, *_: object) -> None:
        """F1 would open Kivy's own settings over the picture."""

    def _frame(self, _: float) -> None:
        stage = self._stage
        if stage.closed.is_set():
            EventLoop.close()
            return
        # Window.size is in the display's real pixels, whatever its scaling, and so is the canvas.
        stage.display = display_of(tuple(self._window.size))
        screen, look = stage.screen, (stage.display, stage.recording, stage.eyes)
        is_new = screen is not self._painted[0]
        if screen is None or (not is_new and look == self._painted[1]):
            return
        self._painted = screen, look
        if is_new:
            self._appearing, self._entry.text = screen, ""
        self._paint(screen)

    def _paint(self, screen: Screen) -> None:
        self._page.canvas.clear()
        with self._page.canvas:
            painter = Painter(self._stage.display, self._font, self._stage.say)
            box = pages.draw(painter, screen, self._stage.eyes)
            pages.sign(painter, self._stage.recording, self._tracker.source)
        entry = self._entry
        if box is None:
            entry.focus = False
            self.root.remove_widget(entry)
            return
        if entry.parent is None:
            self.root.add_widget(entry)
        entry.pos, entry.size = box[:2], box[2:]
        entry.font_size, entry.cursor_width = round(0.46 * box.height), max(1, box.height // 30)
        entry.padding = (0.35 * box.height, 0.22 * box.height, 0.35 * box.height, 0)
        entry.focus = True

    def _flip(self, _: object) -> bool:
        """Stamp a screen's onset when its first frame has gone to the display."""
        self._window.flip()
        if self._appearing is not None:
            glFinish()
            self._stage.drawn(self._appearing, self._tracker.now_s())
            self._window.set_title(f"{self.title}: {name_of(self._appearing)}")
            self._appearing = None
        return True

    def _key_down(self, _: object, code: int, scan_code: int, *details: object) -> bool:
        key = key_name(code, scan_code)
        if key and scan_code not in self._held:  # a key held down must not run through the screens
            self._held.add(scan_code)
            self._stage.covered = False
            self._stage.pressed(Press(key, self._entry.text, self._tracker.now_s()))
        return key in ("enter", "escape")  # either would take the focus from the text box

    def _key_up(self, _: object, code: int, scan_code: int, *details: object) -> None:
        self._held.discard(scan_code)

    def _text_changed(self, _: object, text: str) -> None:
        if text.strip():
            self._stage.pressed(Press(TYPED, text, self._tracker.now_s()))

    def _focus_changed(self, _: object, focused: bool) -> None:
        self._stage.covered = not focused
        if not focused:
            self._stage.coverings += 1
            self._held.clear()

    def _pointer_moved(self, _: object, position: tuple[float, float]) -> None:
        width, height = self._stage.display.size
        self._stage.pointer = position[0] / width, (height - 1 - position[1]) / height
