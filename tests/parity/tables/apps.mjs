// Real apps, from node_modules.

import { byRole, byText, click, hover, input, select, type, waitFor } from "../case.mjs";
import { ROLE_HINTS } from "../roles.mjs";

const ADMIN_PAGES = "404 blank buttons cards charts forgot-password index login register tables utilities-animation utilities-border utilities-color utilities-other";
const getAdminPath = (page) => `/startbootstrap-sb-admin-2/${page}.html`;
const buildAddTodoSteps = (title) => [input("#new-todo", title), type("Enter"), waitFor(byText(title))];

export default [
  ...ADMIN_PAGES.split(" ").map((page) => ({ name: page, path: getAdminPath(page) })),
  {
    name: "a table is searched and sorted",
    path: getAdminPath("tables"),
    steps: [select(byRole("combobox", "Show"), "25"), input(byRole("searchbox"), "london"), click(byRole("columnheader", "Age"))],
    hints: ROLE_HINTS,
  },
  {
    name: "a menu opens",
    path: getAdminPath("buttons"),
    steps: [click(byRole("link", "Utilities")), waitFor("#collapseUtilities.show"), hover(byRole("link", "Borders"))],
    hints: ROLE_HINTS,
  },
  ...["react", "vanillajs", "backbone", "knockoutjs"].map((app) => ({
    name: `todos in ${app}`,
    path: `/todomvc/examples/${app}/index.html`,
    steps: [...buildAddTodoSteps("Buy milk"), ...buildAddTodoSteps("Walk: the dog"), click("#todo-list .toggle"), waitFor("#todo-list .completed")],
    hints: ROLE_HINTS,
  })),
];
