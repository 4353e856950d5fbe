import { useArgs } from "storybook/preview-api";
import { expect } from "storybook/test";

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** A panel that turns green when its button is clicked. */
function render({ label }) {
  const [, updateArgs] = useArgs();
  const panel = document.createElement("div");
  panel.id = "panel";
  panel.style.cssText = "height: 200px; background: rgb(200 0 0)";
  panel.innerHTML = `<button>${label}</button> <button>Rename</button>`;
  panel.firstChild.onclick = () => (panel.style.background = "rgb(0 160 0)");
  panel.lastChild.onclick = () => updateArgs({ label: "Renamed" });
  return panel;
}

export default { title: "Panel", render, args: { label: "Open" } };

export const Closed = {};

export const Größe = {};

export const Skipped = { tags: ["no-retake"] };

export const Opened = {
  async play({ canvas, userEvent }) {
    await sleep(1500);
    await userEvent.click(canvas.getByText("Open"));
  },
};

export const RenamedThenOpened = {
  async play({ canvas, userEvent }) {
    await userEvent.click(canvas.getByText("Rename"));
    await sleep(1500);
    await userEvent.click(await canvas.findByText("Renamed"));
    throw new Error("ran to the end");
  },
};

export const WrongText = {
  async play({ canvas }) {
    await expect(canvas.getByText("Open").textContent).toBe("Shut");
  },
};

export const BrokenLater = {
  render() {
    const [{ loaded }, updateArgs] = useArgs();
    if (loaded) throw new Error("bad data");
    setTimeout(() => updateArgs({ loaded: true }), 700);
    return "Loading";
  },
};

export const Broken = {
  render() {
    throw new Error("no such prop");
  },
};
