"use strict";
// Finds and makes elements. Users' text reaches the page only as text nodes and canvas text, never as HTML.

function byId(id) {
  return document.getElementById(id);
}

function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

function makeOfClass(className, ...children) {
  const element = make("div", ...children);
  element.className = className;
  return element;
}
