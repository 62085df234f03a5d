import { one } from "../lib/dom.js";
import { isDark } from "../lib/theme.js";

const followTheme = () => document.documentElement.classList.toggle("dark-mode", isDark());
document.addEventListener("themechange", followTheme);
followTheme();

const domNode = one("#api-docs");
// The validator badge would send the specification to another host.
SwaggerUIBundle({
  domNode,
  url: domNode.dataset.url,
  validatorUrl: null,
  deepLinking: true,
  defaultModelsExpandDepth: 0,
});
