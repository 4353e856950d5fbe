// Converts a hint to a Playwright locator.

/**
 * @param {import("@playwright/test").Page} page
 * @param {{ role?: any, text?: string, selector?: string }} hint
 */
export function createLocator(page, { role, text, selector }) {
  if (role) return page.getByRole(role, { name: text });
  return selector === undefined ? page.getByText(text ?? "") : page.locator(selector);
}
