"use strict";
// The attentive network's tokens and encoder. Tokens lie end to end, each `width` long.

// The default of torch's LayerNorm.
const NORM_EPSILON = 1e-5;

/**
 * Adds a multiple of one row of a matrix to a vector.
 * @param {Float64Array} vector
 * @param {Float32Array} matrix
 * @param {number} row
 */
function addRow(vector, matrix, row, factor = 1) {
  for (let i = 0; i < vector.length; i++) vector[i] += factor * matrix[row * vector.length + i];
}

/**
 * @param {Float64Array} token
 * @param {Weights} weights
 * @param {number} position The number's place among the numbers.
 * @param {number[]} bins Its piecewise linear encoding.
 */
function addBinnedNumber(token, weights, position, bins) {
  const steps = weights["tokenizer.numbers.steps"];
  const basis = [...bins.map((ramp) => ramp - 0.5), 1];
  basis.forEach((factor, bin) => addRow(token, steps, position * basis.length + bin, factor));
}

/**
 * @param {Float64Array} token
 * @param {Weights} weights
 * @param {number} position The number's place among the numbers.
 * @param {number} value Its z-score.
 */
function addMlpNumber(token, weights, position, value) {
  // The first half has every number's slopes, and the second their intercepts.
  const inner = weights["tokenizer.numbers.inner"];
  for (let unit = position * token.length; unit < (position + 1) * token.length; unit++) {
    const hidden = Math.max(0, value * inner[unit] + inner[inner.length / 2 + unit]);
    addRow(token, weights["tokenizer.numbers.outer"], unit, hidden);
  }
  addRow(token, weights["tokenizer.numbers.bias"], position);
}

/**
 * A token for each question, and the bias that turns attention away from the unanswered ones.
 * @param {Features} features
 * @param {TransformerDesign} transformer
 * @param {Weights} weights
 * @param {Row} row
 */
function tokenize(features, transformer, weights, row) {
  const { width, paper, questionOfToken, tokenOfItem } = transformer;
  const tokens = new Float64Array(questionOfToken.length * width);
  if (!paper) tokens.set(weights["tokenizer.questions.vectors"]);
  const keyBias = new Float64Array(questionOfToken.length).fill(-transformer.unansweredPenalty);

  /** @param {number} item An item that is answered. */
  function tokenOf(item) {
    keyBias[tokenOfItem[item]] = 0;
    return tokens.subarray(tokenOfItem[item] * width, (tokenOfItem[item] + 1) * width);
  }

  features.numbers.forEach((scale, position) => {
    if (Number.isNaN(row[scale.item])) return;
    if (paper) addMlpNumber(tokenOf(scale.item), weights, position, standardized(scale, row));
    else addBinnedNumber(tokenOf(scale.item), weights, position, ramps(scale, row));
  });
  for (const { item, first } of features.discrete) {
    if (Number.isNaN(row[item])) continue;
    addRow(tokenOf(item), weights["tokenizer.levels.weight"], first + 1 + row[item]);
  }
  return { tokens, keyBias };
}

/**
 * @param {Weights} weights
 * @param {string} layer
 * @param {Float64Array} tokens
 */
function layerNorm(weights, layer, tokens) {
  const gain = weights[`${layer}.weight`];
  const bias = weights[`${layer}.bias`];
  const width = gain.length;
  const normed = new Float64Array(tokens.length);
  for (let start = 0; start < tokens.length; start += width) {
    let mean = 0;
    let variance = 0;
    for (let i = 0; i < width; i++) mean += tokens[start + i] / width;
    for (let i = 0; i < width; i++) variance += (tokens[start + i] - mean) ** 2 / width;
    const scale = 1 / Math.sqrt(variance + NORM_EPSILON);
    for (let i = 0; i < width; i++) {
      normed[start + i] = (tokens[start + i] - mean) * scale * gain[i] + bias[i];
    }
  }
  return normed;
}

/** @param {Float64Array} logits They are changed in place. */
function softmax(logits) {
  let largest = -Infinity;
  let total = 0;
  for (const logit of logits) largest = Math.max(largest, logit);
  for (let i = 0; i < logits.length; i++) total += logits[i] = Math.exp(logits[i] - largest);
  for (let i = 0; i < logits.length; i++) logits[i] /= total;
}

/**
 * @param {TransformerDesign} transformer
 * @param {Float64Array} projected Each token's query, key and value, each split among the heads.
 * @param {Float64Array} keyBias
 * @param {Float64Array} attention Query by key. Each head's weights are added to it.
 */
function selfAttention({ width, heads }, projected, keyBias, attention) {
  const count = keyBias.length;
  const size = width / heads;
  const scale = 1 / Math.sqrt(size);
  const mixed = new Float64Array(count * width);
  const shares = new Float64Array(count);
  for (let head = 0; head < width; head += size) {
    for (let query = 0; query < count; query++) {
      const queryStart = 3 * width * query + head;
      for (let key = 0; key < count; key++) {
        const keyStart = 3 * width * key + width + head;
        let product = 0;
        for (let i = 0; i < size; i++)
          product += projected[queryStart + i] * projected[keyStart + i];
        shares[key] = product * scale + keyBias[key];
      }
      softmax(shares);
      for (let key = 0; key < count; key++) {
        const valueStart = 3 * width * key + 2 * width + head;
        attention[query * count + key] += shares[key];
        for (let i = 0; i < size; i++) {
          mixed[query * width + head + i] += shares[key] * projected[valueStart + i];
        }
      }
    }
  }
  return mixed;
}

/**
 * The mean token after the last layer, and the attention summed over layers and heads.
 * @param {Fitted} fitted
 * @param {Weights} weights
 * @param {Row} row
 */
function encode(fitted, weights, row) {
  const transformer = /** @type {TransformerDesign} */ (fitted.transformer);
  const { tokens, keyBias } = tokenize(fitted.features, transformer, weights, row);
  const attention = new Float64Array(keyBias.length ** 2);

  /**
   * A residual connection, normalized after it in the thesis's design, and otherwise before.
   * @param {string} norm
   * @param {(inputs: Float64Array) => Float64Array} sublayer
   */
  function residual(norm, sublayer) {
    const update = sublayer(transformer.paper ? tokens : layerNorm(weights, norm, tokens));
    for (let i = 0; i < tokens.length; i++) tokens[i] += update[i];
    if (transformer.paper) tokens.set(layerNorm(weights, norm, tokens));
  }

  for (let index = 0; index < transformer.layers; index++) {
    const layer = `layers.${index}`;
    residual(`${layer}.attention_norm`, (inputs) => {
      const projected = linear(weights, `${layer}.attention.project`, inputs);
      const mixed = selfAttention(transformer, projected, keyBias, attention);
      return linear(weights, `${layer}.attention.merge`, mixed);
    });
    residual(`${layer}.feed_forward_norm`, (inputs) => {
      const hidden = relu(linear(weights, `${layer}.feed_forward.0`, inputs));
      return linear(weights, `${layer}.feed_forward.2`, hidden);
    });
  }
  const pooled = new Float64Array(transformer.width);
  for (let i = 0; i < tokens.length; i++) pooled[i % pooled.length] += tokens[i] / keyBias.length;
  return { pooled, attention };
}
