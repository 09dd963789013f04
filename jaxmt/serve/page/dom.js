export const $ = (id) => document.getElementById(id);

// Strings become text nodes, so nothing that a user or a model writes is ever read as markup.
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}
