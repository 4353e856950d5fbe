// Collects a page's links for the crawler. Evaluated as a single function expression, in the isolated world.

/** Returns the page's title, and the URLs of the links that only navigate and have no side effect. */
function scanLinks() {
  const sideEffectSelector = "[download], [data-method], [data-turbo-method], [data-confirm], [data-turbo-confirm]";
  const links = queryDescendants(document, "a[href], area[href]").filter((link) => !link.matches(sideEffectSelector));
  return {
    title: document.title,
    isHtml: document.contentType.includes("html"),
    links: links.map((link) => URL.parse(link.getAttribute("href") ?? "", document.baseURI)?.href ?? ""),
  };
}
