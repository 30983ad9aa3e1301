<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-onnx">
    <comment>ONNX model</comment>
    <glob pattern="*.onnx"/>
  </mime-type>
  <mime-type type="application/x-tflite">
    <comment>TensorFlow Lite model</comment>
    <glob pattern="*.tflite"/>
    <magic>
      <match type="string" offset="4" value="TFL3"/>
    </magic>
  </mime-type>
  <mime-type type="application/x-quantlens">
    <comment>QuantLens saved comparison</comment>
    <sub-class-of type="application/json"/>
    <glob pattern="*.quantlens"/>
    <magic>
      <match type="string" offset="0" value="{&quot;format&quot;:&quot;quantlens-comparison&quot;"/>
    </magic>
  </mime-type>
</mime-info>
