// A recording's video with its tracks. It keeps the time itself and fetches each frame from the dashboard, so playing
// needs no rerun of the page. If frames come too slowly, some are passed over, and the speed stays true.
const SPEEDS = [0.01, 0.1, 0.25, 0.5, 1, 2, 4, 10, 30, 100];
const FRAME_MS = 33; // No more than 30 pictures a second, since the dashboard may share the rig's processor.
const REST_MS = 300; // The URL gets the place once the player has rested for this long.

// Each recording's time and speed, which outlast a change of view or of page.
const places = (window.playerPlaces ??= new Map());

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".player");
  root.player ??= new Player(root);
  root.player.update(data, setTriggerValue);
}

class Player {
  constructor(root) {
    this.root = root;
    this.image = root.querySelector("img");
    this.timeline = root.querySelector("input");
    this.speed = root.querySelector("select");
    this.playButton = root.querySelector(".play");
    this.request = null; // What to show next: a time, or steps from the frame that is shown.
    this.clock = null; // While playing, the recording's time at a moment of the browser's.
    this.fetching = null;

    this.speed.append(...SPEEDS.map((speed) => new Option(`${speed}×`, speed)));
    this.speed.onchange = () => this.setSpeed(Number(this.speed.value));
    this.playButton.onclick = () => this.togglePlaying();
    this.image.onclick = () => this.togglePlaying();
    root.querySelector(".previous").onclick = () => this.step(-1);
    root.querySelector(".next").onclick = () => this.step(1);
    this.timeline.oninput = () => this.seek(Number(this.timeline.value));
    root.onkeydown = (event) => this.pressKey(event);
  }

  // Called whenever the page is drawn. After a correction, the same frame is fetched again with its new tracks.
  update(data, tellPage) {
    const before = this.data;
    this.data = data;
    this.tellPage = tellPage;
    if (!places.has(data.token)) places.set(data.token, { time_s: Number(data.start_s) || 0, speed: 1 });
    this.place = places.get(data.token);
    this.speed.value = this.place.speed;
    this.timeline.max = data.end_s;
    this.root.style.setProperty("--shape", data.shape);
    if (data.url !== before?.url) this.showMarks();
    if (String(data.uses) !== String(before?.uses)) this.showUses();
    if (data.url !== before?.url || !this.fetching) {
      this.request ??= { steps: 0 };
      this.fetchFrames();
    }
  }

  showMarks() {
    const markButton = (mark) => makeButton(`${clockText(mark.time_s)} ${mark.text}`, () => this.seek(mark.time_s));
    const ticks = this.data.marks.map((mark) => {
      const tick = markButton(mark);
      tick.title = tick.textContent;
      tick.textContent = "";
      tick.tabIndex = -1;
      tick.ariaHidden = "true"; // The list below has the same for keyboards and screen readers.
      tick.style.left = `${Math.min((100 * mark.time_s) / this.data.end_s, 100)}%`;
      return tick;
    });
    this.root.querySelector(".ticks").replaceChildren(...ticks);
    this.root.querySelector(".marks").replaceChildren(...this.data.marks.map(markButton));
  }

  showUses() {
    const useButton = (label) => makeButton(label, () => this.use(label));
    this.root.querySelector(".uses").replaceChildren(...this.data.uses.map(useButton));
  }

  // The time is that of the frame at which the player comes to rest, which may still be on its way.
  async use(label) {
    this.pause();
    await this.fetching;
    if (this.shown) this.tellPage("used", { label, time_s: this.place.time_s });
  }

  pressKey(event) {
    if (event.target === this.speed) return;
    if (event.key === "ArrowLeft") this.step(-1);
    else if (event.key === "ArrowRight") this.step(1);
    else if (event.key === " " && event.target.tagName !== "BUTTON") this.togglePlaying();
    else return;
    event.preventDefault();
  }

  togglePlaying() {
    if (this.clock) return this.pause();
    const isAtEnd = this.place.time_s >= this.data.end_s;
    this.startClock(isAtEnd ? 0 : this.place.time_s);
    this.playButton.textContent = "Pause";
    this.fetchFrames();
  }

  pause() {
    this.clock = null;
    this.playButton.textContent = "Play";
  }

  startClock(time_s) {
    this.clock = { time_s, at_ms: performance.now() };
  }

  clockTime() {
    return this.clock.time_s + (this.place.speed * (performance.now() - this.clock.at_ms)) / 1000;
  }

  setSpeed(speed) {
    if (this.clock) this.startClock(this.clockTime());
    this.place.speed = speed;
  }

  seek(time_s) {
    if (this.clock) this.startClock(time_s);
    this.request = { time_s, steps: 0 };
    this.fetchFrames();
  }

  // Quick clicks add up, so that none is lost while a frame is on its way.
  step(steps) {
    this.pause();
    this.request = { ...this.request, steps: (this.request?.steps ?? 0) + steps };
    this.fetchFrames();
  }

  fetchFrames() {
    this.fetching ??= this.fetchUntilRest().finally(() => (this.fetching = null));
  }

  async fetchUntilRest() {
    clearTimeout(this.restTimer);
    try {
      while (this.root.isConnected && (this.request || this.clock)) {
        const isPlaying = !this.request;
        const request = this.request ?? { time_s: this.clockTime(), steps: 0 };
        this.request = null;
        const nextTurn = new Promise((resolve) => setTimeout(resolve, FRAME_MS));
        await this.show(request.time_s ?? this.place.time_s, request.steps, isPlaying);
        if (document.hidden || (isPlaying && request.time_s >= this.data.end_s)) this.pause();
        await nextTurn;
      }
      this.restTimer = setTimeout(() => this.rest(), REST_MS);
    } catch (error) {
      this.pause();
      this.shown = null;
      this.root.classList.add("failed");
      this.say(error instanceof TypeError ? "The dashboard does not answer." : error.message);
    }
  }

  async show(time_s, steps, isPlaying) {
    const url = this.data.url;
    const query = new URLSearchParams({ time_s, steps, shown: this.shown?.url === url ? this.shown.frame : "" });
    const response = await fetch(`${url}&${query}`);
    if (!response.ok) throw new Error(await response.text());
    const jpeg = await response.blob();
    if (isPlaying && !this.clock) return; // Pause stops at the frame that the viewer saw.
    if (response.status === 200) {
      const old = this.image.src;
      this.image.src = URL.createObjectURL(jpeg);
      await this.image.decode();
      URL.revokeObjectURL(old);
      this.say(decodeURIComponent(response.headers.get("x-notice")));
    }
    this.shown = { url, frame: response.headers.get("x-frame") };
    this.place.time_s = Number(response.headers.get("x-time-s"));
    this.root.classList.remove("failed");
    if (!this.request) this.timeline.value = this.place.time_s;
    this.root.querySelector("output").textContent =
      `${this.place.time_s.toFixed(3)} s of ${this.data.end_s.toFixed(1)} s, frame ${this.shown.frame}`;
  }

  rest() {
    const isInUrl = Math.abs(Number(this.data.start_s) - this.place.time_s) < 1e-6;
    if (this.root.isConnected && !isInUrl) this.tellPage("rested", this.place.time_s);
  }

  say(text) {
    this.root.querySelector(".notice").textContent = text;
  }
}

function makeButton(label, onclick) {
  return Object.assign(document.createElement("button"), { textContent: label, onclick });
}

function clockText(time_s) {
  const seconds = Math.round(time_s);
  const twoDigits = (number) => String(number).padStart(2, "0");
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes}:${twoDigits(seconds % 60)}`;
  return `${Math.floor(minutes / 60)}:${twoDigits(minutes % 60)}:${twoDigits(seconds % 60)}`;
}
