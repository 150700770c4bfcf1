// The browser's half of upload.py. Each piece is sent when the kernel has answered the one before.

const PIECE = 2 ** 20; // bytes: far below the 10 MiB at which a Jupyter server closes its websocket
const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;

function render({ model, el }) {
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const input = make("input", { type: "file", multiple: true, style: "display: none" });
  const button = make("button", { className: "jupyter-widgets jupyter-button widget-button", onclick: () => input.click() });
  const status = make("span", { role: "status", style: "margin: 0 0.5em" });
  el.append(button, input, status);

  const show = () => Object.assign(button, { textContent: model.get("description"), disabled: model.get("disabled") });
  model.on("change:description", show);
  model.on("change:disabled", show);
  show();

  let current, answered;
  model.on("msg:custom", ({ upload }) => upload === current && answered());

  async function transfer(files, upload) {
    const total = files.reduce((sum, file) => sum + file.size, 0);
    const most = model.get("_max_bytes");
    if (total > most) throw new Error(`${megabytes(total)} is past the limit of ${megabytes(most)}. Type the robot's path instead.`);
    const send = (message, buffers) =>
      new Promise((resolve) => {
        if (upload !== current) return; // a newer upload has taken over, and this one goes no further
        answered = resolve;
        model.send({ upload, ...message }, undefined, buffers);
      });

    status.textContent = "Waiting for the kernel…";
    await send({ names: files.map((file) => file.name) });
    let sent = 0;
    for (const [index, file] of files.entries()) {
      for (let start = 0; start < file.size; start += PIECE) {
        const piece = await file.slice(start, start + PIECE).arrayBuffer();
        await send({ file: index }, [piece]);
        sent += piece.byteLength;
        status.textContent = `${megabytes(sent)} of ${megabytes(total)}`;
      }
    }
    await send({ done: true });
    status.textContent = `${files.length === 1 ? files[0].name : `${files.length} files`}, ${megabytes(total)}`;
  }

  input.onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (!files.length) return;
    const upload = (current = Math.random().toString(36));
    transfer(files, upload).catch((error) => {
      if (upload === current) status.textContent = `The upload stopped: ${error.message}`;
    });
  };
}

export default { render };
