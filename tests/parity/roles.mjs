// The roles that the tables query on every page.

export const ROLES =
  `alert article banner blockquote button caption cell checkbox code columnheader combobox complementary
  contentinfo definition dialog document figure form generic grid gridcell group heading img link list listbox listitem main
  menu menuitem meter navigation none option paragraph presentation progressbar radio region row rowgroup rowheader search
  searchbox separator slider spinbutton status switch tab table term textbox treeitem`.split(/\s+/);

export const ROLE_HINTS = ROLES.map((role) => ({ role }));
