/**
 * How a rule reports its faults. The rules are in the packages below, by scope and topic. Each is a
 * static method named after its id.
 */
@NullMarked
package io.topoplan.audit.internal.rules;

import org.jspecify.annotations.NullMarked;
