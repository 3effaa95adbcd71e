/** Reports as text, HTML, DOT and Prometheus metrics. */
@NullMarked
package io.topoplan.render.text;

import org.jspecify.annotations.NullMarked;
