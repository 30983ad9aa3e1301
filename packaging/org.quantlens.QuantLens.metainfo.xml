<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.quantlens.QuantLens</id>
  <name>QuantLens</name>
  <summary>Find where a quantized neural network lost accuracy</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-or-later</project_license>
  <description>
    <p>
      QuantLens runs a float model and its quantized version side by side, and says which layer lost accuracy, why,
      and what to change. It reads ONNX, TensorFlow Lite and TensorFlow files, and needs no framework installed.
    </p>
  </description>
  <launchable type="desktop-id">quantlens.desktop</launchable>
  <provides>
    <binary>quantlens</binary>
    <binary>quantlens-cli</binary>
    <mediatype>application/x-onnx</mediatype>
    <mediatype>application/x-tflite</mediatype>
    <mediatype>application/x-quantlens</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
