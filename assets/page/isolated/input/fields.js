// Sets the text, selected option or files of a form field. A field is not modified until it is actionable.

/** @typedef {{name: string, type: string, base64: string}} UploadFile */

/** Input types with a picker, whose value is assigned rather than typed. */
const PICKER_INPUT_TYPES = parseWordSet("color date datetime-local month range time week");
const TEXT_INPUT_TYPES = parseWordSet("email number password search tel text url");

/**
 * Waits until the element of `hint` passes `checks`, and returns the control that it represents.
 * @param {Hint} hint
 * @param {ActionabilityCheck[]} checks
 * @param {number} timeoutMs
 * @returns {Promise<ActionabilityResult<Element>>}
 */
async function waitForControl(hint, checks, timeoutMs) {
  const result = await pollUntilOk(timeoutMs, () => checkElement(findElements(hint)[0], checks));
  return "Ok" in result ? { Ok: resolveControl(result.Ok) } : result;
}

/** @param {Element} field */
function dispatchChangeEvents(field) {
  field.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  field.dispatchEvent(new Event("change", { bubbles: true }));
}

/** @type {ActionabilityCheck} */
function checkWritable(element) {
  const field = resolveControl(element);
  if (isReadOnly(field)) return createFailure("read_only", field);
  // A field behind a modal dialog cannot be focused, so the text would go to a field in the dialog.
  const modals = queryDescendants(document, "dialog:modal");
  const isBehindModal =
    modals.length > 0 && !getInclusiveAncestors(field, getLayoutParent).some((ancestor) => modals.includes(ancestor));
  return isBehindModal ? createFailure("covered", field, describeElement(modals[modals.length - 1])) : undefined;
}

/**
 * Returns why `field` cannot accept `value`, or "" if it can. `value` may be a secret, so the message omits it.
 * @param {Element} field
 * @param {string} value
 */
function getFillError(field, value) {
  if (field instanceof HTMLSelectElement) return "is a list of options; use a `select` step";
  if (!(field instanceof HTMLInputElement))
    return isEditable(field) ? "" : "is not a text field or an editable element";
  const { type } = field;
  if (type === "number" && Number.isNaN(Number(value))) return "takes only a number";
  if (TEXT_INPUT_TYPES.has(type)) return "";
  if (!PICKER_INPUT_TYPES.has(type)) return `takes no text; use ${type === "file" ? "an `upload`" : "a `click`"} step`;
  const probeInput = Object.assign(document.createElement("input"), { type, value: value.trim() });
  return value.trim() && !probeInput.value ? `takes only a ${type} in HTML's format, which this value is not` : "";
}

/**
 * Assigns `value` to a picker input. In other fields, selects the current value so that typing replaces it.
 * @param {Hint} hint
 * @param {string} value
 * @param {number} timeoutMs
 * @returns {Promise<ActionabilityResult<{isSelected: boolean, isPassword: boolean}>>}
 */
async function startFill(hint, value, timeoutMs) {
  const result = await waitForControl(hint, [checkVisible, checkEnabled, checkWritable], timeoutMs);
  if ("Err" in result) return result;
  const field = /** @type {HTMLElement} */ (result.Ok);
  const fillError = getFillError(field, value);
  if (fillError) return createFailure("unsupported_element", field, fillError);

  if (field instanceof HTMLInputElement && PICKER_INPUT_TYPES.has(field.type)) {
    field.focus();
    field.value = value.trim();
    dispatchChangeEvents(field);
    return { Ok: { isSelected: false, isPassword: false } };
  }
  const isPassword = isPasswordField(field);
  selectFieldContents(field);
  return { Ok: { isSelected: true, isPassword } };
}

/** @param {HTMLElement} field */
function selectFieldContents(field) {
  if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) {
    field.select();
    field.focus();
    return;
  }
  // Only the outermost editable element can be focused.
  let editingHost = field;
  while (editingHost.parentElement?.isContentEditable) editingHost = editingHost.parentElement;
  editingHost.focus();
  getSelection()?.selectAllChildren(field);
}

/**
 * @param {Element} field
 * @param {string} valueOrLabel
 * @returns {ActionabilityResult<HTMLOptionElement>}
 */
function findOption(field, valueOrLabel) {
  if (!(field instanceof HTMLSelectElement))
    return createFailure("unsupported_element", field, "is not a <select>; use `click` steps");
  const options = [...field.options];
  const option = options.find(
    ({ value, label }) => value === valueOrLabel || normalizeWhitespace(label) === normalizeWhitespace(valueOrLabel),
  );
  if (option) return isDisabled(option) ? createFailure("disabled", option) : { Ok: option };
  const unmaskedOptions = options.filter((candidate) => !isMasked(candidate, getMaskedElements()));
  const labels = unmaskedOptions.map(({ label }) => `"${truncateText(normalizeWhitespace(label), 40)}"`);
  if (unmaskedOptions.length < options.length) labels.push("masked ones");
  return createFailure("option_not_found", field, truncateText(labels.join(", "), 200) || "none");
}

/**
 * @param {Hint} hint
 * @param {string} valueOrLabel
 * @param {number} timeoutMs
 * @returns {Promise<ActionabilityResult<null>>}
 */
async function selectOption(hint, valueOrLabel, timeoutMs) {
  const result = await pollUntilOk(timeoutMs, () => {
    const fieldResult = checkElement(findElements(hint)[0], [checkVisible, checkEnabled]);
    return "Ok" in fieldResult ? findOption(resolveControl(fieldResult.Ok), valueOrLabel) : fieldResult;
  });
  if ("Err" in result) return result;
  const select = /** @type {HTMLSelectElement} */ (result.Ok.closest("select"));
  select.selectedIndex = result.Ok.index;
  dispatchChangeEvents(select);
  return { Ok: null };
}

/**
 * The input need not be visible, since most file inputs are hidden behind a label or inside a drop zone.
 * @param {Hint} hint
 * @param {UploadFile[]} files
 * @param {number} timeoutMs
 * @returns {Promise<ActionabilityResult<null>>}
 */
async function setInputFiles(hint, files, timeoutMs) {
  const result = await waitForControl(hint, [checkEnabled], timeoutMs);
  if ("Err" in result) return result;
  const input = getInclusiveDescendants(result.Ok).find((element) => element.matches("input[type=file]"));
  if (!(input instanceof HTMLInputElement))
    return createFailure("unsupported_element", result.Ok, "is not a file input and does not contain one");
  if (isDisabled(input)) return createFailure("disabled", input);
  if (files.length > 1 && !input.multiple) return createFailure("unsupported_element", input, "takes only one file");

  const transfer = new DataTransfer();
  for (const { name, type, base64 } of files) {
    const binary = atob(base64);
    const bytes = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
    transfer.items.add(new File([bytes], name, { type }));
  }
  input.files = transfer.files;
  dispatchChangeEvents(input);
  return { Ok: null };
}
