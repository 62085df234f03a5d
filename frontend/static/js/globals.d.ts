// biome-ignore-all lint/suspicious/noExplicitAny: these libraries are served as built, without types
declare const Plotly: any;
declare const SwaggerUIBundle: any;
