import { one } from "../lib/dom.js";

const domNode = one("#api-docs");
// The validator badge would send the specification to another host.
SwaggerUIBundle({
  domNode,
  url: domNode.dataset.url,
  validatorUrl: null,
  deepLinking: true,
  defaultModelsExpandDepth: 0,
});
